"""Any table as people save it. Nothing here knows of sensors."""
