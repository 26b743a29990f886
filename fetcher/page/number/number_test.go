package number

import (
	"encoding/json"
	"flag"
	"fmt"
	"testing"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
	"pgregory.net/rapid"
)

func TestFirstWhereTheTextLeavesNoDoubt(t *testing.T) {
	for text, want := range map[string]json.Number{
		"1.299,00 €": "1299.00", "$1,299.50": "1299.50", "1 299": "1299", "1'299.50": "1299.50", "1’299.–": "1299",
		"1\u00a0299,5": "1299.5", "1\u202f299\u2009000": "1299000", "1 299,000": "1299.000", "1.234,567": "1234.567",
		"1,234,567": "1234567", "1.234.567": "1234567", "₹1,23,456.70": "123456.70", "12,34,56,789": "123456789",
		"12,-": "12", "12,5": "12.5", "12.50": "12.50", "0,299": "0.299", "1234.567": "1234.567", "19€99": "19.99",
		"-5": "-5", "−5,5 °C": "-5.5", "-$5": "-5", "$-5": "-5", "-R$ 5": "-5", "+5": "5", "-.5": "-0.5",
		"A-5": "5", "Shirt - $5": "5", "10-20": "10", "--5": "5",
		".5": "0.5", "$.99": "0.99", "Rs.500": "500", "wait...5": "5", "007": "7", "0": "0", "It is 5.": "5",
		"4.5 out of 5": "4.5", "3, 4 or 5": "3", "12 34": "12", "2024 100": "2024", "1\n299": "1", "5'11": "5", "9.99 100": "9.99",
		"١٬٢٩٩٫٥": "1299.5", "１，２９９．５円": "1299.5", "१२३": "123",
		"12345678901234567890123.10": "12345678901234567890123.10",
		"":                           "", "free": "", "-.,": "",
	} {
		for _, mark := range []Mark{Point, Comma} {
			got, ok := First(text, mark)
			if got != want || ok != (want != "") {
				t.Errorf("First(%q, %c) = %q, %v, want %q", text, mark, got, ok, want)
			}
		}
	}
}

func TestTheLanguageDecidesADoubtfulMark(t *testing.T) {
	for _, c := range []struct {
		text, language string
		want           json.Number
	}{
		{"1,299", "", "1299"}, {"1.299", "", "1.299"}, {"1,299", "not a tag", "1299"}, {"1,2,3", "en", "1"},
		{"1,299", "de", "1.299"}, {"1.299", "de", "1299"}, {"1.299,-", "da", "1299"}, {"1.299", "pt_BR", "1299"},
		{"1.299", "de-CH", "1.299"}, {"1,299", "es-MX", "1299"}, {"1.299", "es-CL", "1299"}, {"1.299", "no", "1299"},
	} {
		got, _ := First(c.text, MarkOf(c.language))
		if got != c.want {
			t.Errorf("%q in %q = %q, want %q", c.text, c.language, got, c.want)
		}
	}
}

func TestFirstReadsWhatEachLanguagePrints(t *testing.T) {
	tags := []string{"en", "en-IN", "de", "de-CH", "de-AT", "fr", "sv", "ru", "pt-BR", "hi", "bn", "ja", "tr", "ar", "fa"}
	err := flag.Set("rapid.seed", "1")
	if err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		tag := rapid.SampledFrom(tags).Draw(t, "language")
		value := float64(rapid.Int64Range(0, 1e12).Draw(t, "cents")) / 100
		format := rapid.SampledFrom([]string{"%.0f", "%.2f", "%.3f"}).Draw(t, "format")
		text := message.NewPrinter(language.Make(tag)).Sprintf(format, value)
		got, _ := First(text, MarkOf(tag))
		if want := fmt.Sprintf(format, value); string(got) != want {
			t.Fatalf("%q = %q, want %q", text, got, want)
		}
	})
}
