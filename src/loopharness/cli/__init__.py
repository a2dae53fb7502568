"""The click commands. They print, and leave the work to the features."""
