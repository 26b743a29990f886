package lenient

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"slices"
	"strings"
)

// browserCiphers are Chromium's for TLS 1.2. Go leaves out the last four, which lack forward secrecy.
var browserCiphers = []uint16{
	tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256, tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,
	tls.TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384, tls.TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384,
	tls.TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256, tls.TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256,
	tls.TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA, tls.TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA,
	tls.TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA, tls.TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA,
	tls.TLS_RSA_WITH_AES_128_GCM_SHA256, tls.TLS_RSA_WITH_AES_256_GCM_SHA384,
	tls.TLS_RSA_WITH_AES_128_CBC_SHA, tls.TLS_RSA_WITH_AES_256_CBC_SHA,
}

// AllowOldTLS makes config accept the servers that a browser does. TLS 1.2 stays the oldest version.
func AllowOldTLS(config *tls.Config) {
	config.CipherSuites, config.Renegotiation = browserCiphers, tls.RenegotiateOnceAsClient
}

// Handshake starts TLS on a connection from dial. If the server's chain lacks
// certificates that it says where to find, they are fetched and a second
// connection is verified with them. config must name the server.
func (s *Issuers) Handshake(ctx context.Context, config *tls.Config, dial func() (net.Conn, error)) (*tls.Conn, error) {
	conn, err := Handshake(ctx, config, dial)
	refused, ok := errors.AsType[*tls.CertificateVerificationError](err)
	if fromProxy := errors.As(err, new(*net.OpError)); !ok || fromProxy || !lacksIssuer(refused.Err) {
		return conn, err
	}
	found, err := s.complete(config, refused.UnverifiedCertificates)
	if err != nil {
		return nil, err
	}
	// crypto/tls takes no extra intermediates, so its check is replaced by the same one with them.
	helped := config.Clone()
	helped.InsecureSkipVerify, helped.ClientSessionCache = true, nil
	helped.VerifyConnection = func(state tls.ConnectionState) error { return verify(config, state.PeerCertificates, found) }
	return Handshake(ctx, helped, dial)
}

// Handshake starts TLS on a connection from dial, with the usual checks alone.
func Handshake(ctx context.Context, config *tls.Config, dial func() (net.Conn, error)) (*tls.Conn, error) {
	plain, err := dial()
	if err != nil {
		return nil, err
	}
	conn := tls.Client(plain, config)
	if err := conn.HandshakeContext(ctx); err != nil {
		plain.Close()
		return nil, err
	}
	return conn, nil
}

// verify checks the chain that a server sent against config's name and roots. found are not trusted.
func verify(config *tls.Config, sent, found []*x509.Certificate) error {
	options := x509.VerifyOptions{DNSName: config.ServerName, Roots: config.RootCAs, Intermediates: x509.NewCertPool()}
	for _, certificate := range slices.Concat(sent[1:], found) {
		options.Intermediates.AddCert(certificate)
	}
	if _, err := sent[0].Verify(options); err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: sent, Err: err}
	}
	return nil
}

func lacksIssuer(err error) bool { return errors.As(err, new(x509.UnknownAuthorityError)) }

// refusals are the alerts by which a server says that it will never accept this client.
var refusals = []string{
	"handshake failure", "protocol version not supported", "insufficient security level", "unrecognized name",
	"no application protocol", "bad certificate", "certificate required",
}

// RefusesTLS reports whether err says that the two sides have no way of talking in
// common. crypto/tls has no error values for this.
func RefusesTLS(err error) bool {
	if alert, ok := errors.AsType[*net.OpError](err); ok {
		return alert.Op == "remote error" && slices.Contains(refusals, strings.TrimPrefix(alert.Err.Error(), "tls: "))
	}
	return strings.HasPrefix(err.Error(), "tls: ")
}
