"""Readers for the published data sets and for plain folders."""
