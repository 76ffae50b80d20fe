"""Reading, importing and writing recordings. The unit can use `writer` without polars."""
