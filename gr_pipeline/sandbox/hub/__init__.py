"""A stand-in for one Hugging Face dataset, over both Git LFS and Xet.

Reply shapes are those the real client accepts. Server policy (which files are large, the ignore rules,
limits, error wording) imitates public descriptions and is not the real Hub's.
"""
