"""Recurrent cells, the functions that run them over sequences, CRFs and CTC."""
