package main

type sandboxCmd struct{}
