"""What the meter keeps in the database: channels, who owns what is stored upstream, and video tasks."""
