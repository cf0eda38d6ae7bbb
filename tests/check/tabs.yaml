name: tabs
do:
	- log: hello
