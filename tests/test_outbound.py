"""The way out of a company's network, through a real proxy and TLS."""

import asyncio
import socket
from contextlib import closing

import httpx2
import pytest

from formside import outbound
from formside.problems import Problem
from formside.settings import NetworkSettings
from support.network import Authority, Tinyproxy, find_free_port
from support.site import Site


@pytest.fixture(scope="module")
def site():
    running = Site()
    running.serve("/", "Hello")
    yield running
    running.stop()


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="module")
def secure(authority, site):
    with authority.put_before(site.url) as front:
        yield front


@pytest.fixture
def proxy(tmp_path, monkeypatch, authority):
    with Tinyproxy(tmp_path, hosts=["127.0.0.1"]) as running:
        monkeypatch.setenv("FORMSIDE_PROXY_URL", running.url)
        monkeypatch.setenv("SSL_CERT_FILE", str(authority.file))
        yield running


def fetch(url, allow_private=True):
    async def get():
        async with outbound.create_client(allow_private=allow_private) as client:
            return (await client.get(url, timeout=30)).text

    return asyncio.run(get())


def download(url):
    with closing(outbound.create_download_client()) as client:
        return client.get(url).text


with_each_client = pytest.mark.parametrize("get", [fetch, download])


def explain(get, url):
    with pytest.raises(outbound.NetworkSetupError) as caught:
        get(url)
    assert "hush" not in str(caught.value)
    return str(caught.value)


@with_each_client
def test_http_is_forwarded_and_https_is_tunnelled_unless_excepted(get, proxy, site, secure, monkeypatch):
    assert [get(f"{site.url}/"), get(secure.url)] == ["Hello"] * 2
    assert [each.headers["Proxy-Authorization"] for each in site.asked[-2:]] == [None] * 2
    monkeypatch.setenv("FORMSIDE_NO_PROXY", "intranet.invalid, 127.0.0.0/8")
    assert [get(site.url), get(secure.url)] == ["Hello"] * 2
    assert proxy.requests == [f"GET {site.url}/", f"CONNECT 127.0.0.1:{secure.port}"]


@with_each_client
def test_each_refusal_of_the_proxy_is_named_with_its_cure(get, proxy, site, secure, monkeypatch):
    assert "could not connect to the host" in explain(get, f"https://127.0.0.1:{find_free_port()}")
    for url in (site.url, secure.url):
        monkeypatch.setenv("FORMSIDE_PROXY_URL", proxy.url)
        assert "(HTTP 403). Have the host allowed" in explain(get, url.replace("127.0.0.1", "localhost"))
        monkeypatch.setenv("FORMSIDE_PROXY_URL", proxy.url.replace("ada:hush@", ""))
        assert "wants a user name and password" in explain(get, url)
        monkeypatch.setenv("FORMSIDE_PROXY_URL", proxy.url.replace("ada", "bob"))
        assert "wants a user name and password" in explain(get, url)
        monkeypatch.setenv("FORMSIDE_PROXY_URL", f"http://ada:hush@127.0.0.1:{find_free_port()}")
        assert "The proxy cannot be reached. Check FORMSIDE_PROXY_URL" in explain(get, url)


def test_an_apis_own_refusal_is_not_taken_for_the_proxys(proxy, site):
    assert "bad key" in fetch(site.serve("/api", {"error": "bad key"}, status=403))


@with_each_client
def test_each_fault_of_a_certificate_is_named_with_its_cure(get, proxy, authority, site, secure, monkeypatch):
    with authority.put_before(site.url, days=-1) as old, authority.put_before(site.url, address="127.0.0.2") as other:
        assert "has expired" in explain(get, old.url)
        assert "is for another host" in explain(get, other.url)
    monkeypatch.delenv("SSL_CERT_FILE")
    assert "set SSL_CERT_FILE" in explain(get, secure.url)


def test_a_private_authority_is_trusted_beside_the_systems(authority, secure, monkeypatch):
    def count_trusted(**environment):
        return len(outbound.load_ssl_context(NetworkSettings.from_environment(environment)).get_ca_certs())

    assert count_trusted(SSL_CERT_FILE=str(authority.file)) == count_trusted() + 1
    with pytest.raises(Problem, match="no certificate in PEM format"):
        count_trusted(SSL_CERT_FILE=__file__)
    assert "The certificate is not trusted" in explain(fetch, secure.url)
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.file))
    assert fetch(secure.url) == "Hello"


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "127.1", "[::ffff:127.0.0.1]"])
def test_the_guard_holds_behind_a_proxy_and_beside_it(host, proxy, site, secure, monkeypatch):
    for no_proxy in ("", "*"):
        monkeypatch.setenv("FORMSIDE_NO_PROXY", no_proxy)
        for url in (f"http://{host}:{site.port}", f"https://{host}:{secure.port}"):
            with pytest.raises(httpx2.ConnectError) as caught:
                fetch(url, allow_private=False)
            assert no_proxy or caught.type is outbound.PrivateAddress
    assert proxy.requests == []


def test_the_proxy_gets_the_address_that_was_checked_and_no_name_that_could_not_be(proxy, monkeypatch):
    def look_up(host, *arguments, real=socket.getaddrinfo, **options):
        if host == "unknown.localhost":
            raise socket.gaierror
        return real("127.0.0.1", *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    monkeypatch.setattr(outbound.addresses, "is_public", lambda address: str(address) == "127.0.0.1")
    site = Site()
    site.serve("/", "Hello")
    assert fetch(f"http://news.localhost:{site.port}/", allow_private=False) == "Hello"
    with pytest.raises(outbound.NetworkSetupError, match="cannot look up"):
        fetch(f"http://unknown.localhost:{site.port}/", allow_private=False)
    site.stop()
    assert proxy.requests == [f"GET {site.url}/"]


@pytest.mark.parametrize(
    ("no_proxy", "host", "is_direct"),
    [
        ("corp.example", "corp.example", True),
        ("Corp.Example", "llm.corp.example.", True),
        ("a.example, .corp.example", "llm.corp.example", True),
        ("*.corp.example", "llm.corp.example", True),
        ("corp.example", "notcorp.example", False),
        ("corp.example:443", "corp.example", True),
        ("corp.example:8443", "corp.example", False),
        ("10.0.0.0/8", "10.1.2.3", True),
        ("10.1.2.3:443", "10.1.2.3", True),
        ("[::1]", "::1", True),
        ("[::1]:443", "::1", True),
        ("localhost", "127.0.0.1", False),
        ("*", "anything.example", True),
        ("", "localhost", False),
    ],
)
def test_which_hosts_are_excepted(no_proxy, host, is_direct):
    network = NetworkSettings.from_environment({"FORMSIDE_PROXY_URL": "http://proxy:1", "FORMSIDE_NO_PROXY": no_proxy})
    assert (network.choose_proxy(host, 443) is None) == is_direct


@pytest.mark.parametrize("url", ["proxy:3128", "socks5://ada:hush@proxy", "http://ada:hush/1@proxy", "http://a:hush"])
def test_a_proxy_address_that_cannot_work_is_refused_without_quoting_it(url):
    with pytest.raises(Problem, match="FORMSIDE_PROXY_URL must be like") as caught:
        NetworkSettings.from_environment({"FORMSIDE_PROXY_URL": url})
    assert "hush" not in caught.value.detail
