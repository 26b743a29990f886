package product

import (
	"slices"
	"strings"

	"golang.org/x/text/currency"
	"golang.org/x/text/language"
)

// signs gives the currencies that each sign may stand for, in lower case.
// An ISO 4217 code in capitals stands for itself and is not listed.
var signs = map[string]string{
	"$": "USD CAD AUD NZD SGD HKD TWD MXN ARS CLP COP UYU", "us$": "USD", "us $": "USD", "u$s": "USD",
	"c$": "CAD", "ca$": "CAD", "cdn$": "CAD", "a$": "AUD", "au$": "AUD", "nz$": "NZD", "s$": "SGD",
	"hk$": "HKD", "nt$": "TWD", "mx$": "MXN", "r$": "BRL", "s/": "PEN", "s/.": "PEN",
	"€": "EUR", "eur": "EUR", "euro": "EUR", "euros": "EUR", "£": "GBP", "fr.": "CHF",
	"kr": "SEK NOK DKK ISK", "kr.": "SEK NOK DKK ISK", ":-": "SEK", ",-": "NOK DKK EUR CZK",
	"zł": "PLN", "kč": "CZK", "ft": "HUF", "lei": "RON MDL", "лв": "BGN", "kn": "HRK", "din": "RSD", "дин": "RSD",
	"₽": "RUB", "руб": "RUB BYN", "р": "RUB BYN", "₴": "UAH", "грн": "UAH", "₸": "KZT", "тг": "KZT", "₾": "GEL", "₼": "AZN",
	"₺": "TRY", "tl": "TRY", "₪": "ILS", "ر.س": "SAR", "ريال": "SAR QAR OMR IRR", "د.إ": "AED", "درهم": "AED MAD",
	"جنيه": "EGP", "ج.م": "EGP", "dh": "MAD AED", "dhs": "MAD AED", "₦": "NGN", "ksh": "KES", "r": "ZAR",
	"₹": "INR", "rs": "INR PKR LKR NPR", "rs.": "INR PKR LKR NPR", "₨": "INR PKR LKR NPR", "৳": "BDT", "tk": "BDT",
	"¥": "JPY CNY", "￥": "JPY CNY", "円": "JPY", "元": "CNY TWD", "₩": "KRW", "원": "KRW",
	"฿": "THB", "บาท": "THB", "₫": "VND", "đ": "VND", "₱": "PHP", "rp": "IDR", "rp.": "IDR", "rm": "MYR",
	"تومان": "", // ten rials, which has no code
}

// currenciesOf gives the ISO 4217 codes that a sign or a code may stand for.
func currenciesOf(sign string) []string {
	codes, found := signs[strings.ToLower(sign)]
	if found {
		return strings.Fields(codes)
	}
	unit, err := currency.ParseISO(sign)
	if err != nil || unit == currency.XXX {
		return nil
	}
	return []string{unit.String()}
}

// currency gives the code that sign stands for on this page, or "" if that is in doubt.
func (p *page) currency(sign string) string {
	codes := currenciesOf(sign)
	if len(codes) == 1 {
		return codes[0]
	}
	if slices.Contains(codes, currencyOf(p.country)) {
		return currencyOf(p.country)
	}
	return ""
}

func currencyOf(country language.Region) string {
	local, _ := currency.FromRegion(country)
	return local.String()
}

// isCode reports whether text is the code of a currency in common use. Rarer ones, such as AMD and TOP, are mostly words.
func isCode(text string) bool {
	return len(text) == 3 && commonCodes[text]
}

var commonCodes = func() map[string]bool {
	codes := map[string]bool{"KWD": true, "BHD": true, "JOD": true, "TND": true}
	for _, list := range signs {
		for code := range strings.FieldsSeq(list) {
			codes[code] = true
		}
	}
	return codes
}()

// countryOf gives the country in a host's ending, or else the one that a language tag spells out.
func countryOf(host, tag string) language.Region {
	ending := host[strings.LastIndex(host, ".")+1:]
	country, err := language.ParseRegion(ending)
	if len(ending) == 2 && err == nil && country.IsCountry() && ending != "co" {
		return country.Canonicalize()
	}
	_, _, country = language.Make(tag).Raw()
	return country
}
