name: unstartable
inputs: {show: {type: string}}
triggers: {sale: {event: show.*}}
do: []
