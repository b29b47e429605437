"""ARFF in and out. liac-arff decodes the rows; where it and Weka disagree, Weka is followed."""

from .header import Header
from .reader import read_header, read_table
from .writer import write_table

__all__ = ["Header", "read_header", "read_table", "write_table"]
