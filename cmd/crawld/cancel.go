package main

type cancelCmd struct{}
