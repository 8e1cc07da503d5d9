from setuptools import setup

setup(name="oldest", version="0.1", packages=["oldest"], install_requires=["gym==0.7.4"])
