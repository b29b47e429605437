# Given to pyswarms in place of its default, which writes report.log and replaces the root
# logger's handlers. An incremental configuration with no entries changes nothing.
version: 1
incremental: true
