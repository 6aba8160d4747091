"""What is secrecy worth, and does a strong Renegade pass as a Deputy?"""
