"""Setting a project and a host up, and showing that it worked."""
