"""What clean air reads, over many days and during this drive."""
