"""One module for each protocol: what its requests ask for, and what its replies say was served."""
