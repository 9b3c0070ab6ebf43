from hashgram.cli import main

main()
