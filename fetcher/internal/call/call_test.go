package call

import (
	"strings"
	"testing"

	"crawld/fetcher"
)

func TestAPanicEndsOnlyItsCall(t *testing.T) {
	got := new(Setup).Run(t.Context(), &fetcher.Request{URL: "http://shop.test/", Endpoint: fetcher.Direct}, "", func(*Call) { panic("boom") })
	if got.Outcome != fetcher.ServiceError || got.Cause.Transient() || !strings.Contains(got.Error, "boom") {
		t.Errorf("got %+v", got)
	}
}
