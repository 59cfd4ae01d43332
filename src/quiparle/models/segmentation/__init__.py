"""What happens when: local speakers, speech, music, gender and band."""
