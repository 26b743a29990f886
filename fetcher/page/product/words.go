package product

import (
	"bytes"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// A hint is what an element's tag or the words in its attributes suggest about its text.
type hint uint16

const (
	hintPrice   hint = 1 << iota
	hintCurrent      // the price to pay now
	hintRegular      // the price to pay, unless there is a lower one
	hintFormer       // a price before a discount
	hintOther        // an amount that is not the product's price
	hintCents
	hintStruck
	hintMuted   // hidden, or a part of the page where the price seldom is
	hintRelated // about other products
	hintCart
	hintTitle
	hintButton
	hintDisabled
)

var hintsByWord = byWord(map[hint]string{
	hintPrice:   "pricing preis prix precio preco prezzo prijs pris cena cijena pret hinta fiyat harga gia cost",
	hintCurrent: "current final now sale sales special new actual our main offer selling promo discounted reduced",
	hintRegular: "regular normal standard base list retail",
	hintFormer:  "old was before previous prev original orig compare rrp msrp uvp crossed barre strike",
	hintOther: "save saving savings shipping delivery freight installment installments instalment monthly month finance " +
		"financing credit leasing klarna afterpay affirm warranty insurance deposit fee points coupon net netto excl excluding " +
		"member members protection addon",
	hintCents:    "cent cents decimal decimals dec fraction pennies pence sup super superscript",
	hintStruck:   "strikethrough linethrough striked struck strikeout",
	hintMuted:    "filter filters footer menu nav navbar breadcrumb breadcrumbs modal popup tooltip reviews comments",
	hintRelated:  "related recommended recommendation recommendations upsell upsells crosssell similar accessories recently viewed also minicart facet facets refinement refinements",
	hintCart:     "cart addtocart tocart basket addtobasket buy",
	hintTitle:    "title name heading",
	hintButton:   "btn button",
	hintDisabled: "disabled",
})

func byWord(lists map[hint]string) map[string]hint {
	hints := map[string]hint{}
	for h, list := range lists {
		for word := range strings.FieldsSeq(list) {
			hints[word] |= h
		}
	}
	return hints
}

var hintsByTag = map[atom.Atom]hint{
	atom.Del: hintStruck, atom.S: hintStruck, atom.Strike: hintStruck, atom.Ins: hintCurrent,
	atom.Sup: hintCents, atom.Sub: hintCents, atom.Small: hintCents,
	atom.Nav: hintMuted, atom.Footer: hintMuted, atom.Dialog: hintMuted,
	atom.H1: hintTitle, atom.H2: hintTitle, atom.H3: hintTitle,
}

func hintsOf(n *html.Node) hint {
	hints := hintsByTag[n.DataAtom]
	for _, attr := range n.Attr {
		switch attr.Key {
		case "style":
			hints |= styleHints(attr.Val)
		case "class":
			hints |= styleHints(attr.Val) | hintsIn(attr.Val)
		case "id", "name", "itemprop", "data-testid", "data-test", "data-test-id", "data-qa":
			hints |= hintsIn(attr.Val)
		case "hidden":
			hints |= hintMuted
		case "disabled":
			hints |= hintDisabled
		}
	}
	return hints
}

// styleHints reads a style, or the classes that stand for one.
func styleHints(style string) hint {
	var hints hint
	if strings.Contains(style, "line-through") {
		hints |= hintStruck
	}
	for word := range strings.FieldsFuncSeq(strings.ReplaceAll(style, ": ", ":"), func(r rune) bool { return r == ' ' || r == ';' }) {
		switch word {
		case "hidden", "hide", "d-none", "no-display", "display:none":
			hints |= hintMuted
		}
	}
	return hints
}

// hintsIn reads names such as "old-price", "oldPrice" and "oldprice" word by word.
func hintsIn(names string) hint {
	var hints hint
	word := make([]byte, 0, 32)
	last := ' '
	for _, r := range names + " " {
		if !unicode.IsLetter(r) || unicode.IsUpper(r) && unicode.IsLower(last) {
			hints |= hintsByWord[string(bytes.TrimSuffix(word, []byte("price")))]
			word = word[:0]
		}
		if unicode.IsLetter(r) {
			word = utf8.AppendRune(word, unicode.ToLower(r))
		}
		last = r
	}
	if strings.Contains(strings.ToLower(names), "price") {
		hints |= hintPrice
	}
	return hints
}

// phrases builds a pattern from a template and a list of phrases with commas between
// them. A phrase must be whole words, except in scripts that have no spaces.
func phrases(template, list string) *regexp.Regexp {
	choices := strings.Split(list, ",")
	for i := range choices {
		choices[i] = strings.TrimSpace(choices[i])
	}
	const edge = `[^\p{Latin}\p{Cyrillic}\p{Greek}]`
	return regexp.MustCompile(strings.NewReplacer("<", `(?:^|`+edge+`)`, ">", `(?:$|`+edge+`)`,
		"…", "(?:"+strings.Join(choices, "|")+")").Replace(template))
}

// What the words around an amount say of it. They are matched in lower case.
var (
	formerBefore = phrases(`<…>\D{0,12}$`, `was, rrp, msrp, m\.?r\.?p, list price, compare at, original price, old price, previous price, originally,
		uvp, statt, vorher, au lieu de, prix conseillé, antes, anziché, listino, adviesprijs, prp, před slevou, původní cena, старая цена,
		ord\.? pris, før, giá gốc, giá thị trường, 定価, 小売価格, 原价, 原價, 市场价, 정가, 소비자가`)
	otherBefore = phrases(`<…>\D{0,12}$`, `save, saving, savings, over, above, under, below, less than, up to, extra, shipping, delivery, postage, deposit, payments of,
		members?, protection plan, warranty, gift wrap, worth, trade-in,
		spar, spara, sparen, ersparnis, dont, versand, économisez, livraison, gratuite?, gr[aá]tis, kostenlos, versandkostenfrei, ahorra, ahorras, envío, cuotas, economize, frete, acima de, risparmi, risparmio, spedizione,
		verzending, bespaar, dostawa, oszczędzasz, doprava, ušetříte, livrare, frakt, доставка, экономия, 送料, 运费, 배송비, 적립금, \d ?x, \d ?×`)
	otherAfter = phrases(`^[\s*]*(?:/ ?|per |a |al |pro |par |por |za |в )?…>`, `off, discount, cashback, (?:shipping|delivery|postage|versand)$, or more, [x×] ?\d+, rabatt, de réduction,
		de descuento, de desconto, di sconto, korting, mo, mth, month, monthly, week, wk, monat, mtl, mois, mes, mês, mese, maand, mån, mies, měs, luna, lună, мес, месяц`)
	included   = phrases(`<…\PL*$`, `(?:free|incl\.?|including) (?:shipping|delivery|postage)`)
	inBulk     = phrases(`<…>\D{0,12}$`, `as low as`)
	perUnit    = phrases(`^[\s*]*(?:/ ?|per |pro |par |le |al |za )[\d ]*…>`, `kg, kilo, g, l, ml, litre, liter, oz, lb, m, m2, count`)
	withoutTax = phrases(`<…>`, `ex\.? ?vat, excl?\.? (?:vat|tax|gst|btw|mwst|moms), excluding (?:vat|tax), nett[oó], ht, zzgl\.? (?:mwst|ust), sin iva, iva esclusa,
		\+ ?(?:iva|vat), bez dph, bez vat, fără tva, без ндс, 税抜`)
	priceWord = phrases(`<…>\D{0,12}$`, `price, now, only, preis, prix, precio, preço, por, prezzo, prijs, pris, cena, preț, pret, hinta, fiyat, ár, цена, ціна, τιμή, 価格, 价格, 판매가`)
)

// What a page says about buying its product.
var (
	buying = phrases(`<…>`, `add to (?:my |shopping )?(?:cart|bag|basket|trolley), buy, pre-?order, warenkorb, kaufen, au panier, acheter, comprar, carrito, carrinho, cesta,
		al carrello, acquista, winkelwagen, winkelmand, winkelmandje, bestel, bestellen, do koszyka, kup, do košíku, do košíka, koupit, kúpiť, kosárba, adaug[aă] [iî]n co[sș],
		köp, kjøp, køb, i varukorg(?:en)?, i kurv, i handlekurv, ostoskoriin, sepete ekle, в корзину, купить, купити, купи, у кошик, στο καλάθι, u košaricu, u korpu,
		į krepšelį, groz[aā]m?, ostukorvi, mua ngay, beli, カートに, 购物车, 購物車, 장바구니, للسلة, إلى السلة, לסל`)
	soldOut = phrases(`^\PL*(?:\pL+ ?:? ){0,4}…\PL*$`, `out of stock, sold out, no longer available, currently unavailable, ausverkauft, nicht (?:mehr )?(?:verfügbar|lieferbar),
		épuisé, rupture de stock, indisponible, agotado, sin stock, esgotado, indisponível, esaurito, non disponibile, uitverkocht, niedostępny, vyprodáno, vypredané,
		stoc epuizat, slutsåld, udsolgt, utsolgt, tükendi, нет в наличии, немає в наявності, 在庫切れ, 売り切れ, 품절`)
)

// otherProducts matches a heading over other products.
var otherProducts = phrases(`<…>`, `related, similar, recommended, recommendations, accessories, also (?:like|love|bought|viewed), bought together, recently viewed, goes well with,
	ähnliche, zubehör, kauften auch, similaires, accessoir\w+, aimerez aussi, relacionados, similares, correlati, simili, gerelateerde, podobn[eé], související, příslušenství,
	príslušenstvo, похожие, рекомендуем, 関連商品`)

// The labels that a product's details stand after.
var (
	skuLabel = phrases(`^…$`, `sku, (?:item|product|article|stock|part|style) ?(?:code|number|no|id|#), item, code, (?:nr )?ref, réf, référence, reference, referencia, referência,
		art(?:ikel)?[. -]*(?:nr|nummer|no), c[oó]d, c[oó]digo(?: do produto)?, codice(?: articolo| prodotto)?, cod produs, k[oó]d(?: produktu| zboží)?, varenummer, cikkszám,
		ürün kodu, артикул, код(?: товар[ау])?, 商品番号, 品番`)
	gtinLabel  = phrases(`^…$`, `gtin, ean(?:-?13)?, upc, isbn(?:-?13)?, barcode`)
	brandLabel = phrases(`^…$`, `brand, marke, marque, marca, merk, marka, značka, бренд, ブランド, 品牌`)
)
