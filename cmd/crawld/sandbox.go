package main

import (
	"fmt"
	"net"
	"net/http"
	"os/signal"
	"syscall"
	"time"

	"crawld/fetcher/foura/sandbox"
)

type sandboxCmd struct {
	Listen string `default:"127.0.0.1:8461" placeholder:"ADDRESS" help:"Where to serve. Port 0 picks a free one."`
	sandbox.Options
}

func (c sandboxCmd) Run(a *app) error {
	ctx, release := signal.NotifyContext(a.ctx, syscall.SIGINT, syscall.SIGTERM)
	defer release()
	baseURL, stop, err := serveSandbox(c.Listen, sandbox.New(c.Options))
	if err != nil {
		return err
	}
	defer stop()
	a.tell("The sandbox is up. Put this in a config file, and run crawld with any FOURA_API_KEY:")
	fmt.Fprintf(a.stdout, "[foura]\nbase_url = %q\n", baseURL)
	<-ctx.Done()
	return nil
}

// serveSandbox serves the stand-in until stop is called, and returns its base_url.
func serveSandbox(address string, gateway *sandbox.Server) (baseURL string, stop func(), err error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return "", nil, fmt.Errorf("serve the sandbox: %w", err)
	}
	server := &http.Server{Handler: gateway, ReadHeaderTimeout: 10 * time.Second}
	go server.Serve(listener) //nolint:errcheck // stop ends it
	return "http://" + listener.Addr().String() + "/api", func() { _ = server.Close() }, nil
}
