package lenient

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"
)

// MaxIssuerSize is the largest file of certificates that is worth fetching.
const MaxIssuerSize = 32 << 10

const (
	// maxFetches bounds the addresses that one chain can have asked.
	maxFetches        = 5
	maxAddressSize    = 2 << 10
	rememberedIssuers = 128
	rememberFor       = time.Hour
)

// ErrIssuerDown reports that a missing certificate could not be fetched this time.
var ErrIssuerDown = errors.New("the server's certificate chain is incomplete, and its issuer did not answer")

// Download gets the file at an http URL. transient says whether a failure may pass.
type Download func(url string) (file []byte, transient bool, err error)

// Issuers fetches and remembers the certificates that servers leave out of their chains.
type Issuers struct {
	download Download
	known    *lru.Cache[string, issuer]
	flights  singleflight.Group
}

// issuer is what one address gave.
type issuer struct {
	certificates []*x509.Certificate
	err          error
	expires      time.Time
}

// NewIssuers returns an empty cache that download fills.
func NewIssuers(download Download) *Issuers {
	known, _ := lru.New[string, issuer](rememberedIssuers) // fails only for a size below 1
	return &Issuers{download: download, known: known}
}

// complete returns the certificates with which sent verifies.
func (s *Issuers) complete(config *tls.Config, sent []*x509.Certificate) ([]*x509.Certificate, error) {
	var found []*x509.Certificate
	var asked []string
	var failure error
	for {
		err := verify(config, sent, found)
		if !lacksIssuer(err) {
			return found, err
		}
		address := nextAddress(slices.Concat(sent, found), asked)
		if address == "" || len(asked) == maxFetches {
			return nil, explain(err, failure)
		}
		asked = append(asked, address)
		got := s.at(address)
		found = append(found, got.certificates...)
		if got.err != nil && !errors.Is(failure, ErrIssuerDown) {
			failure = got.err
		}
	}
}

// explain gives the error for a chain that stays unverified, when failure is why a fetch brought nothing.
func explain(unverified, failure error) error {
	switch {
	case failure == nil:
		return unverified
	case errors.Is(failure, ErrIssuerDown):
		return failure
	}
	return &tls.CertificateVerificationError{Err: fmt.Errorf("%w, and its issuer cannot be fetched: %s", errors.Unwrap(unverified), failure.Error())}
}

// nextAddress gives a new place to ask for an issuer that is not among certificates, or "".
// Only http counts, as in browsers: https could lack an issuer in turn.
func nextAddress(certificates []*x509.Certificate, asked []string) string {
	for _, child := range certificates {
		if slices.ContainsFunc(certificates, func(parent *x509.Certificate) bool { return issued(parent, child) }) {
			continue
		}
		for _, address := range child.IssuingCertificateURL {
			if strings.HasPrefix(address, "http://") && len(address) <= maxAddressSize && !slices.Contains(asked, address) {
				return address
			}
		}
	}
	return ""
}

// issued goes by names alone. It only spares a fetch.
func issued(parent, child *x509.Certificate) bool {
	return bytes.Equal(parent.RawSubject, child.RawIssuer) && (child.AuthorityKeyId == nil || bytes.Equal(parent.SubjectKeyId, child.AuthorityKeyId))
}

func (s *Issuers) at(address string) issuer {
	got, _, _ := s.flights.Do(address, func() (any, error) {
		if known, ok := s.known.Get(address); ok && time.Now().Before(known.expires) {
			return known, nil
		}
		file, transient, err := s.download(address)
		if transient {
			return issuer{err: fmt.Errorf("%w: %s", ErrIssuerDown, err.Error())}, nil
		}
		got := issuer{err: err, expires: time.Now().Add(rememberFor)}
		if err == nil {
			got.certificates, got.err = parseCertificates(file)
		}
		s.known.Add(address, got)
		return got, nil
	})
	return got.(issuer)
}

// bundle is the start of a PKCS #7 file, as far as its certificates.
type bundle struct {
	Type   asn1.ObjectIdentifier
	Signed struct {
		Version          int
		Digests, Content asn1.RawValue
		Certificates     asn1.RawValue `asn1:"tag:0"`
	} `asn1:"explicit,tag:0"`
}

// parseCertificates reads a certificate or a PKCS #7 bundle, as DER or PEM.
func parseCertificates(file []byte) ([]*x509.Certificate, error) {
	if block, _ := pem.Decode(file); block != nil {
		file = block.Bytes
	}
	var packed bundle
	if _, err := asn1.Unmarshal(file, &packed); err == nil {
		file = packed.Signed.Certificates.Bytes
	}
	return x509.ParseCertificates(file)
}
