"""First names for new bots."""

DEFAULT = """
    ada alba amos anke arlo asha axel bea bodhi bruno cass cleo cosmo dara dex dora edda eli enzo esme ezra faye finn
    gael gia gus hana hugo ida ilan imke iris ivo jada joss juno kai kira lars lena leo lior luz mads mara milo mina
    nell nico noor odin olga omar opal otto pia quin remy rhea rosa rui sage suki tam tess theo tova uma vera vik wren
    yara yuki zeke zora"""
