autocmd BufRead,BufNewFile *.ir setfiletype irtool
