package sandbox

import (
	"cmp"

	"crawld/fetcher/foura/sandbox/gateway"
)

// Prices are the credits for one call. A price of 0 stands for the usual one.
type Prices struct {
	Single  int `group:"Prices" default:"2" help:"Credits for a single call."`
	Proxy   int `group:"Prices" default:"4" help:"Credits for a proxy call, however many tries it takes."`
	Browser int `group:"Prices" default:"5" help:"Credits for a browser call."`
	Solved  int `group:"Prices" default:"10" help:"Credits for a browser call that clears a challenge."`
}

func (p Prices) of(service gateway.Service, solved bool) int {
	switch {
	case service == gateway.Single:
		return cmp.Or(p.Single, 2)
	case service == gateway.Proxy:
		return cmp.Or(p.Proxy, 4)
	case solved:
		return cmp.Or(p.Solved, 10)
	}
	return cmp.Or(p.Browser, 5)
}
