"""Turns arrays, frames and files into checked columns. All validation is here."""
