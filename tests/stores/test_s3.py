"""S3 through s3fs and through AWS's provider for Java, against moto."""

import functools

import pytest

from stores import object_stores
from stores.clients import Client
from support import stores


@pytest.fixture(scope="module")
def bucket():
    with stores.s3() as started:
        yield started


@pytest.fixture(scope="class", params=["python", "java"])
def start(request, bucket):
    jars = stores.jars("s3", stores.PROVIDERS["s3"])
    return functools.partial(Client, request.param, env=bucket.env, classpath=jars)


class TestS3(object_stores.Quick):
    pass
