package direct

import (
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/net/http2"

	"crawld/fetcher"
	"crawld/fetcher/internal/guard"
)

// certify makes a certificate for 127.0.0.1 and shop.test, or with a name an authority. It is self-signed if by is nil.
func certify(t *testing.T, authority string, by *tls.Certificate, issuerURL string, edits ...func(*x509.Certificate)) *tls.Certificate {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	return certifyKey(t, key, authority, by, issuerURL, edits...)
}

func certifyKey(t *testing.T, key crypto.Signer, authority string, by *tls.Certificate, issuerURL string, edits ...func(*x509.Certificate)) *tls.Certificate {
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: authority}, NotAfter: time.Now().Add(time.Hour), IsCA: authority != "", BasicConstraintsValid: true,
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, DNSNames: []string{"shop.test"}, IssuingCertificateURL: strings.Fields(issuerURL),
	}
	for _, edit := range edits {
		edit(template)
	}
	if by == nil {
		by = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, by.Leaf, key.Public(), by.PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	leaf, _ := x509.ParseCertificate(der)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}
}

func trusting(t *testing.T, root *tls.Certificate, config fetcher.Config) *Client {
	client, roots := newClient(t, config), x509.NewCertPool()
	roots.AddCert(root.Leaf)
	client.pooled.TLSClientConfig.RootCAs, client.once.TLSClientConfig.RootCAs = roots, roots
	return client
}

// serveTLS gives an untidy page, on a new connection each time.
func serveTLS(t *testing.T, leaf *tls.Certificate, config *tls.Config) string {
	config.Certificates = []tls.Certificate{*leaf}
	return "https://" + serveRaw(t, tls.NewListener(listen(t), config), always(untidy))
}

func TestOldTLS(t *testing.T) {
	root := certify(t, "root", nil, "")
	key, _ := rsa.GenerateKey(rand.Reader, 2048)
	leaf, client := certifyKey(t, key, "", root, ""), trusting(t, root, private)
	only := func(cipher uint16) *tls.Config {
		return &tls.Config{MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{cipher}}
	}
	expect(t, client, get(serveTLS(t, leaf, only(tls.TLS_RSA_WITH_AES_128_CBC_SHA))), fetcher.NoFault, "page")
	for _, refused := range []*tls.Config{
		only(tls.TLS_RSA_WITH_3DES_EDE_CBC_SHA), {MinVersion: tls.VersionTLS10, MaxVersion: tls.VersionTLS11},
		{MaxVersion: tls.VersionTLS12, ClientAuth: tls.RequireAnyClientCert},
	} {
		expect(t, client, get(serveTLS(t, leaf, refused)), fetcher.BadPage, "no secure connection")
	}
}

func TestMissingIntermediates(t *testing.T) {
	files := map[string][]byte{"/junk": []byte("junk"), "/large": make([]byte, 1<<20)}
	var downloads atomic.Int32
	issuers := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		downloads.Add(1)
		switch file := files[r.URL.Path]; {
		case r.URL.Path == "/busy":
			w.WriteHeader(http.StatusServiceUnavailable)
		case file == nil:
			http.NotFound(w, r)
		default:
			_, _ = w.Write(file)
		}
	}))
	defer issuers.Close()
	root, stranger := certify(t, "root", nil, ""), certify(t, "stranger", nil, issuers.URL+"/stranger")
	upper := certify(t, "upper", root, "")
	lower := certify(t, "lower", upper, issuers.URL+"/upper")
	files["/upper"] = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: upper.Leaf.Raw})
	files["/lower"], files["/stranger"] = lower.Leaf.Raw, stranger.Leaf.Raw
	client := trusting(t, root, private)
	site := func(by *tls.Certificate, path string, edits ...func(*x509.Certificate)) *fetcher.Request {
		return get(serveTLS(t, certify(t, "", by, issuers.URL+path, edits...), new(tls.Config)))
	}

	for range 2 {
		expect(t, client, site(lower, "/lower"), fetcher.NoFault, "page")
	}
	if got := downloads.Load(); got != 2 {
		t.Errorf("%d downloads for two issuers", got)
	}
	expect(t, client, site(stranger, "/stranger"), fetcher.BadPage, "unknown authority")
	expect(t, client, site(stranger, "/lower"), fetcher.BadPage, "unknown authority")
	expect(t, client, site(lower, "/lower", func(c *x509.Certificate) { c.IPAddresses = nil }), fetcher.BadPage, "127.0.0.1")
	expect(t, client, site(lower, "/lower", func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Hour) }), fetcher.BadPage, "expired")
	for _, path := range []string{"/gone", "/junk", "/large"} {
		expect(t, client, site(lower, path), fetcher.BadPage, "issuer cannot be fetched")
	}
	expect(t, client, site(lower, "/busy"), fetcher.NoAnswer, "503")

	// The second connection is checked as strictly as the first.
	var handshakes atomic.Int32
	turns := []*tls.Certificate{certify(t, "", lower, issuers.URL+"/lower"), certify(t, "", stranger, "")}
	fickle := tls.NewListener(listen(t), &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		return turns[min(handshakes.Add(1)-1, 1)], nil
	}})
	expect(t, client, get("https://"+serveRaw(t, fickle, always(untidy))), fetcher.BadPage, "unknown authority")
}

// tunnelTo is an outbound proxy that joins every tunnel to site.
func tunnelTo(t *testing.T, site string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect {
			fmt.Fprint(w, "forwarded ", r.RequestURI)
			return
		}
		if r.Host != "shop.test:443" || r.Header.Get("Proxy-Authorization") != "Basic dTpw" {
			t.Errorf("a tunnel to %s with %v", r.Host, r.Header)
		}
		conn, _, _ := http.NewResponseController(w).Hijack()
		_, _ = io.WriteString(conn, ok+"\r\n")
		join(conn, site)
	}
}

func join(conn net.Conn, site string) {
	defer conn.Close()
	_, address, _ := strings.Cut(site, "://")
	if target, err := net.Dial("tcp", address); err == nil {
		defer target.Close()
		go func() { _, _ = io.Copy(target, conn) }()
		_, _ = io.Copy(conn, target)
	}
}

// behind returns a guarded client that leaves by proxy, with no DNS.
func behind(t *testing.T, root *tls.Certificate, proxy string) *Client {
	client := trusting(t, root, fetcher.Config{Proxy: strings.Replace(proxy, "//", "//u:p@", 1)})
	client.names = guard.NewNames(func(context.Context, string, string) ([]netip.Addr, error) { return nil, errors.New("no DNS") })
	return client
}

func TestAnIssuerIsFetchedThroughTheGuard(t *testing.T) {
	root := certify(t, "root", nil, "")
	issuer := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the guard let a call through") }))
	defer issuer.Close()
	proxy := httptest.NewServer(tunnelTo(t, serveTLS(t, certify(t, "", certify(t, "middle", root, ""), issuer.URL), new(tls.Config))))
	defer proxy.Close()
	expect(t, behind(t, root, proxy.URL), get("https://shop.test/"), fetcher.BadPage, "--allow-private")
	if _, _, err := newClient(t, fetcher.Config{}).downloadIssuer(issuer.URL); err == nil || !strings.Contains(err.Error(), "loopback") {
		t.Errorf("without a proxy: %v", err)
	}
}

func TestEveryKindOfProxy(t *testing.T) {
	root := certify(t, "root", nil, "")
	leaf := certify(t, "", root, "")
	site := serveTLS(t, leaf, new(tls.Config))
	plain, secure := httptest.NewServer(tunnelTo(t, site)), httptest.NewUnstartedServer(tunnelTo(t, site))
	defer plain.Close()
	secure.TLS = &tls.Config{Certificates: []tls.Certificate{*leaf}}
	secure.StartTLS()
	defer secure.Close()
	for _, proxy := range []string{plain.URL, secure.URL} {
		expect(t, behind(t, root, proxy), get("https://shop.test/"), fetcher.NoFault, "page")
		expect(t, behind(t, root, proxy), get("http://shop.test/a"), fetcher.NoFault, "forwarded http://shop.test/a")
	}

	socks := listen(t)
	defer socks.Close()
	for url, to := range map[string]string{"https://shop.test/": site, "http://shop.test:443/": "http://" + serveRaw(t, listen(t), always(untidy))} {
		go func() {
			conn, _ := socks.Accept()
			for _, turn := range [][2]string{
				{"\x05\x02\x00\x02", "\x05\x02"}, {"\x01\x01u\x01p", "\x01\x00"}, {"\x05\x01\x00\x03\x09shop.test\x01\xbb", "\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00"},
			} {
				heard := make([]byte, len(turn[0]))
				if _, err := io.ReadFull(conn, heard); err != nil || string(heard) != turn[0] {
					t.Errorf("the SOCKS proxy heard %q, %v", heard, err)
				}
				_, _ = io.WriteString(conn, turn[1])
			}
			join(conn, to)
		}()
		expect(t, behind(t, root, "socks5h://"+socks.Addr().String()), get(url), fetcher.NoFault, "page")
	}
}

func TestAHostThatRequiresHTTP1GetsItNextTime(t *testing.T) {
	root := certify(t, "root", nil, "")
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Proto) }))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{*certify(t, "", root, "")}, NextProtos: []string{"h2", "http/1.1"}}
	server.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){"h2": func(_ *http.Server, conn *tls.Conn, _ http.Handler) {
		_, _ = io.ReadFull(conn, make([]byte, len(http2.ClientPreface)))
		frames := http2.NewFramer(conn, conn)
		_ = frames.WriteSettings()
		for frame, err := frames.ReadFrame(); err == nil; frame, err = frames.ReadFrame() {
			if header := frame.Header(); header.Type == http2.FrameHeaders {
				_ = frames.WriteRSTStream(header.StreamID, http2.ErrCodeHTTP11Required)
			}
		}
	}}
	server.StartTLS()
	defer server.Close()
	defer server.CloseClientConnections()
	client := trusting(t, root, private)
	expect(t, client, get(server.URL), fetcher.NoAnswer, "HTTP_1_1_REQUIRED")
	expect(t, client, get(server.URL), fetcher.NoFault, "HTTP/1.1")
}
