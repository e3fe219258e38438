"""What comes in from users: folders and archives of photos, pair lists, labels and embedding files."""
