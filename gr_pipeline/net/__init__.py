"""What every client shares: one HTTP request, its pace, downloads and evidence."""
