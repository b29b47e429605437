"""ARFF in and out. liac-arff decodes the rows; where it and Weka disagree, Weka is followed."""

from .header import Header
from .reader import read_header, read_table
from .writer import is_as_written, write_table

__all__ = ["Header", "is_as_written", "read_header", "read_table", "write_table"]
