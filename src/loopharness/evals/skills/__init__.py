"""Finding skills, and holding one version of a skill."""
