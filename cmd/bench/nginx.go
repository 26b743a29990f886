package main

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// nginx serves the site on loopback, plainly and over TLS with HTTP/2.
type nginx struct {
	origin, tlsOrigin string
	certificate       string // a file
	stop              func()
}

// One process with no master: it stays the caller's user, and ends with the benchmark.
const nginxConfig = `
daemon off;
master_process off;
pid nginx.pid;
error_log stderr;
events { worker_connections 1000; }
http {
	access_log off;
	sendfile on;
	tcp_nopush on;
	keepalive_requests 100000000;
	open_file_cache max=500;
	types { text/html html; text/plain txt; application/xml xml; }
	client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
	uwsgi_temp_path temp; scgi_temp_path temp;
	server {
		listen %s;
		listen %s ssl http2;
		ssl_certificate certificate.pem;
		ssl_certificate_key key.pem;
		root site;
		rewrite ^/(\w+)/\d+/(\d+\.html)$ /$1/$2;
		location /docs/ { alias %q; }
	}
}
`

func (b *bench) startNginx(dir string) (*nginx, error) {
	program, _ := exec.LookPath("nginx")
	plain, err1 := freeAddress()
	secure, err2 := freeAddress()
	config := filepath.Join(dir, "nginx.conf")
	text := fmt.Appendf(nil, nginxConfig, plain, secure, absolute(b.html)+"/")
	if err := errors.Join(err1, err2, writeCertificate(dir), os.WriteFile(config, text, 0o600)); err != nil {
		return nil, err
	}
	server, err := serve(b.command(cmp.Or(program, "/usr/sbin/nginx"), "-p", dir, "-c", config, "-e", "stderr"), plain)
	if err != nil {
		return nil, fmt.Errorf("start nginx (apt install nginx): %w", err)
	}
	return &nginx{"http://" + plain, "https://" + secure, filepath.Join(dir, "certificate.pem"), server.kill}, nil
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// serve starts a server and waits until it listens on address.
func serve(cmd *exec.Cmd, address string) (*process, error) {
	server, err := start(cmd)
	if err != nil {
		return nil, err
	}
	if err := server.untilListening(address); err != nil {
		server.kill()
		return nil, err
	}
	return server, nil
}

func (p *process) untilListening(address string) error {
	return p.until("it listened", func() (bool, error) {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil, nil
	})
}

func writeCertificate(dir string) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		DNSNames:    []string{"localhost"},
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().Add(24 * time.Hour),
	}
	template.Subject.CommonName = "benchmark"
	certificate, err1 := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	private, err2 := x509.MarshalPKCS8PrivateKey(key)
	save := func(name, kind string, der []byte) error {
		return os.WriteFile(filepath.Join(dir, name), pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600)
	}
	return errors.Join(err1, err2, save("certificate.pem", "CERTIFICATE", certificate), save("key.pem", "PRIVATE KEY", private))
}
