from darkcat.snapshot.masking.files import is_secret_file
from darkcat.snapshot.masking.secrets import Secret, find_secrets, mask
from darkcat.snapshot.masking.values import MARKER_PREFIX

__all__ = ["MARKER_PREFIX", "Secret", "find_secrets", "is_secret_file", "mask"]
