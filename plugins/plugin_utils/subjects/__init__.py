"""This package has one folder for each thing that debuglab manages or checks, such as the driver.

The module `registry` collects the declarations from all folders.
"""
