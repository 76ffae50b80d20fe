"""Reading, importing and writing recordings. The unit uses `writer` alone, without polars."""
