"""Users' files in, validated models out."""
