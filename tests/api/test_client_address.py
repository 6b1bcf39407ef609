import pytest
from django.test import RequestFactory

from common.addresses import client_address


@pytest.mark.parametrize(
    ("peer", "client"),
    [("100.64.0.1", "9.9.9.9"), ("::ffff:100.127.255.254", "9.9.9.9"), ("100.128.0.1", "100.128.0.1")],
)
def test_a_cloud_load_balancer_is_believed_about_its_client_and_its_public_neighbour_is_not(peer, client):
    assert client_address(RequestFactory().get("/", REMOTE_ADDR=peer, HTTP_X_FORWARDED_FOR="9.9.9.9")) == client
