package foura

import (
	"math"
	"strconv"
	"strings"

	"github.com/go-faster/jx"
)

// These JSON readers skip a value of another type and leave their target alone.

func readObject(d *jx.Decoder, member func(d *jx.Decoder, name []byte) error) error {
	if d.Next() != jx.Object {
		return d.Skip()
	}
	return d.ObjBytes(member)
}

// readMember reads one number out of an object.
func readMember(d *jx.Decoder, wanted string, target *int) error {
	return readObject(d, func(d *jx.Decoder, name []byte) error {
		if string(name) != wanted {
			return d.Skip()
		}
		return readInt(d, target)
	})
}

func readString(d *jx.Decoder, target *string) (err error) {
	if d.Next() != jx.String {
		return d.Skip()
	}
	*target, err = d.Str()
	return err
}

func readBool(d *jx.Decoder, target *bool) (err error) {
	if d.Next() != jx.Bool {
		return d.Skip()
	}
	*target, err = d.Bool()
	return err
}

// readFloat also takes a number in quotes.
func readFloat(d *jx.Decoder, target *float64) error {
	raw, err := d.Raw()
	if number, parseErr := strconv.ParseFloat(strings.Trim(string(raw), "\" \t\r\n"), 64); parseErr == nil && !math.IsNaN(number) {
		*target = number
	}
	return err
}

func readInt(d *jx.Decoder, target *int) error {
	number := float64(*target)
	err := readFloat(d, &number)
	*target = toCount(number)
	return err
}

// toCount rounds a number up into a range where sums cannot overflow.
func toCount(number float64) int {
	if math.IsNaN(number) {
		return 0
	}
	return int(math.Ceil(min(max(number, 0), math.MaxInt32)))
}
