"""Reading any table as people save it. Nothing here knows about sensors."""
