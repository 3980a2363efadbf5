{{ config(materialized='incremental') }}

select day, sum(amount) as total
from {{ ref('orders') }}
where status = 'paid'
{% if is_incremental() %}
  and day > (select max(day) from {{ this }})
{% endif %}
group by day
