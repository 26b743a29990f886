package feed

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"crawld/store"

	"github.com/go-faster/jx"
)

// member is a name and a value of a JSON object.
type member struct {
	name  string
	value jx.Raw
}

var usualMethods = []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}

// complete applies the defaults, folds extras into meta and checks what the
// schema cannot. The form of each column is left to the schema.
func (f *Feed) complete(row Row, extras []member) error {
	settled, err := settleCell(row[urlColumn])
	if err != nil {
		return err
	}
	row[urlColumn] = settled.Text

	// Any word is a method and any text a body, so a shop's columns would pass.
	switch method := row[methodColumn]; {
	case method != "" && !slices.Contains(usualMethods, strings.ToUpper(method)):
		return fmt.Errorf("method %.40q is not a usual HTTP method: give --as-meta method if the column is "+
			"your own data, or --method to send it", method)
	case row[bodyColumn] != "" && method == "" && f.Defaults[methodColumn] == "":
		return errors.New("there is a body to send but no method: give --as-meta body if the column is " +
			"your own data, or --method POST to send it")
	}
	if row[dedupeKeyColumn] == "" && f.Defaults[dedupeKeyColumn] != "" {
		if f.keyedByAll {
			return errors.New("--dedupe-key is for one URL, as all others with that key would be skipped: " +
				"use a dedupe_key column, or --unique")
		}
		f.keyedByAll = true
	}
	for i, value := range f.Defaults {
		if row[i] == "" {
			row[i] = value
		}
	}
	row.respell()
	if len(extras) > 0 {
		if row[metaColumn], err = mergeMeta(row[metaColumn], extras); err != nil {
			return err
		}
	}
	return f.checkForm(row)
}

// respell writes values as the schema takes them.
func (r Row) respell() {
	r[sitemapColumn], r[assetsColumn] = zeroOrOne(r[sitemapColumn]), zeroOrOne(r[assetsColumn])
	r[runAtColumn], r[expiresAtColumn] = respellTime(r[runAtColumn]), respellTime(r[expiresAtColumn])
}

func zeroOrOne(value string) string {
	switch strings.ToLower(value) {
	case "true", "yes":
		return "1"
	case "false", "no":
		return "0"
	}
	return value
}

// mergeMeta adds extras to a JSON object, in place of members of the same name.
func mergeMeta(meta string, extras []member) (string, error) {
	var members []member
	if meta != "" {
		var err error
		if members, err = parseObject(nil, []byte(meta)); err != nil {
			return "", errors.New(`meta must be a JSON object, such as {"sku": "A-1"}, for the other columns to join it`)
		}
		replaced := make(map[string]bool, len(extras))
		for _, extra := range extras {
			replaced[extra.name] = true
		}
		members = slices.DeleteFunc(members, func(m member) bool { return replaced[m.name] })
	}
	out := jx.GetEncoder()
	defer jx.PutEncoder(out)
	out.ObjStart()
	for _, list := range [][]member{members, extras} {
		for _, m := range list {
			out.FieldStart(m.name)
			out.Raw(m.value)
		}
	}
	out.ObjEnd()
	return string(out.Bytes()), nil
}

// parseObject appends the members of a JSON object. Their values alias text.
func parseObject(members []member, text []byte) ([]member, error) {
	decoder := jx.GetDecoder()
	defer jx.PutDecoder(decoder)
	decoder.ResetBytes(text)
	if err := decoder.Validate(); err != nil {
		return nil, err
	}
	decoder.ResetBytes(text)
	err := decoder.Obj(func(d *jx.Decoder, name string) error {
		d.Next() // skips space
		value, err := d.Raw()
		members = append(members, member{name, value})
		return err
	})
	return members, err
}

// checkForm checks the columns that need more than the schema's check, as the daemon will.
func (f *Feed) checkForm(row Row) error {
	attempts, _ := strconv.ParseFloat(strings.TrimSpace(row[maxAttemptsColumn]), 64) // the schema checks it
	_, err := f.forms.Read(&store.Input{
		Endpoint: row[endpointColumn], Fallback: row[fallbackColumn], Method: row[methodColumn], Headers: row[headersColumn],
		Options: row[optionsColumn], Body: row[bodyColumn], Extract: row[extractColumn],
		Include: row[includeColumn], Exclude: row[excludeColumn], Next: row[nextColumn], Follow: row[followColumn],
		MaxAttempts: int(attempts),
	})
	return err
}

// CheckDefaults reports a mistake in Defaults alone, so that no line is blamed
// for it. form is the schema's check of a row.
func (f *Feed) CheckDefaults(form func(row []string) error) error {
	if !slices.ContainsFunc(f.Defaults, func(value string) bool { return value != "" }) {
		return nil
	}
	row := slices.Clone(f.Defaults)
	row[urlColumn] = "https://example.com/"
	row.respell()
	if err := form(row); err != nil {
		return err
	}
	row[endpointColumn] = "" // whether the rest fits it depends on each row's own columns
	return f.checkForm(row)
}
