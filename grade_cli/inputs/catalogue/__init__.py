"""What only `scan` uses: from folders and label sheets to a manifest."""
