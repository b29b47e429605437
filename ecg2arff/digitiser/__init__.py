"""From a sheet to its twelve leads."""
