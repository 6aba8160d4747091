"""What wins in each role, and what do the options do to the balance?"""
