"""The pages, the API, and who may use them."""
