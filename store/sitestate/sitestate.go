// Package sitestate stores what sites have handed out and later jobs need again:
// sessions, the cookies of crawls, and robots.txt.
package sitestate

import "crawld/store/internal/sqlconn"

// Tables is one transaction's view of those.
type Tables struct{ conn *sqlconn.Conn }

// In gives the view of the transaction that is open on conn.
func In(conn *sqlconn.Conn) Tables { return Tables{conn} }
