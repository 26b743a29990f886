// Package simulation proves that the limit governor uses a plan to its ceiling
// without refusals. It holds only tests, which drive the real governor on a fake
// clock against the sandbox's gateway and measure at that gateway.
//
//	go test ./scheduler/limit/simulation -v         # prints the worst figure of each check
//	go test ./scheduler/limit/simulation -v -long   # more seeds, plans and days
package simulation
