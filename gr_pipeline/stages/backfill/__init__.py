"""The stages that only backfill has. With the Wayback stage, they run side by side."""
