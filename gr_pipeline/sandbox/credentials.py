"""Made-up credentials, distinctive enough to search a log for."""

ACCESS_KEY = "SandboxAccessKey7Q"
SECRET_KEY = "SandboxSecretKey9Z"
HF_TOKEN = "hf_SandboxTokenMadeUpForTestsOnly0000"
ACCOUNT = "sandbox-uploader@example.invalid"
